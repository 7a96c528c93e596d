package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
)

// Many requests are under way at once, and each would otherwise leave a connection to be closed.
var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}

const (
	databaseVariable = "SLUICE_TEST_DATABASE_URL"
	token            = "bench-admin-token"
)

// rig is a running Sluice with two databases on one PostgreSQL: its own, and a warehouse.
type rig struct {
	ctx         context.Context
	binary, dir string
	// records is how many it has, and size how many the present benchmark is about.
	rounds, records, size int

	ownURL, warehouseURL string
	own, warehouse       *pgx.Conn
	server               *exec.Cmd
	url                  string
	// statements is how many the last operation named Counted took, by the server's log.
	statements atomic.Int64
	undo       []func()
}

func newRig(ctx context.Context, binary string, rounds int) (*rig, error) {
	r := &rig{ctx: ctx, binary: binary, rounds: rounds}
	if err := r.open(); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *rig) open() (err error) {
	if r.dir, err = os.MkdirTemp("", "sluice-bench"); err != nil {
		return err
	}
	r.undo = append(r.undo, func() { _ = os.RemoveAll(r.dir) })
	if r.ownURL, r.own, err = r.newDatabase(); err != nil {
		return err
	}
	if r.warehouseURL, r.warehouse, err = r.newDatabase(); err != nil {
		return err
	}
	r.undo = append(r.undo, r.stopServer)
	if err := r.startServer(); err != nil {
		return err
	}
	return r.apply("%s\n---\n%s", vocabulary(), targetDocument("warehouse", "postgres", "url: %q", r.warehouseURL))
}

// beside runs work with a second rig that has a number of records.
func (r *rig) beside(records int, work func(*rig) error) error {
	other, err := newRig(r.ctx, r.binary, r.rounds)
	if err != nil {
		return err
	}
	defer other.close()
	if err := other.growTo(records); err != nil {
		return err
	}
	return work(other)
}

func (r *rig) close() {
	if r == nil {
		return
	}
	for i := len(r.undo) - 1; i >= 0; i-- {
		r.undo[i]()
	}
}

func (r *rig) newDatabase() (string, *pgx.Conn, error) {
	address, err := url.Parse(os.Getenv(databaseVariable))
	if err != nil || address.Scheme == "" {
		return "", nil, errors.New("run `make bench`, or set " + databaseVariable)
	}
	admin, err := pgx.Connect(r.ctx, address.String())
	if err != nil {
		return "", nil, err
	}
	name := "bench_" + strings.ToLower(rand.Text())
	r.undo = append(r.undo, func() {
		_, _ = admin.Exec(context.Background(), "drop database if exists "+name+" with (force)")
		_ = admin.Close(context.Background())
	})
	if _, err := admin.Exec(r.ctx, "create database "+name); err != nil {
		return "", nil, err
	}
	address.Path = "/" + name
	conn, err := pgx.Connect(r.ctx, address.String())
	return address.String(), conn, err
}

func (r *rig) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(r.ctx, r.binary, args...)
	// With a home of its own, the server is not found by the user's commands.
	command.Env = append(os.Environ(), "HOME="+r.dir, "XDG_CACHE_HOME="+r.dir, "SLUICE_DATA_DIR="+r.dir,
		"SLUICE_ADMIN_TOKEN="+token, "SLUICE_TOKEN="+token, "SLUICE_URL="+r.url)
	return command
}

func (r *rig) startServer() error {
	r.server = r.command("serve", "--listen", "127.0.0.1:0", "--database-url", r.ownURL, "--log-level", "debug", "--log-format", "json")
	stdout, outErr := r.server.StdoutPipe()
	stderr, errErr := r.server.StderrPipe()
	if err := errors.Join(outErr, errErr, r.server.Start()); err != nil {
		return err
	}
	go r.readLog(stderr)
	_, err := fmt.Fscanf(stdout, "Sluice is ready at %s\n", &r.url)
	return err
}

func (r *rig) readLog(log io.Reader) {
	for lines := bufio.NewScanner(log); lines.Scan(); {
		var entry struct {
			Level, Name string
			Statements  int64
		}
		if json.Unmarshal(lines.Bytes(), &entry) != nil || entry.Level == "WARN" || entry.Level == "ERROR" {
			fmt.Fprintln(os.Stderr, lines.Text())
		} else if entry.Name == "Counted" {
			r.statements.Store(entry.Statements)
		}
	}
}

func (r *rig) stopServer() {
	if r.server != nil && r.server.Process != nil {
		_ = r.server.Process.Signal(os.Interrupt)
		_ = r.server.Wait()
	}
}

func (r *rig) sluice(stdin io.Reader, args ...string) error {
	command := r.command(args...)
	command.Stdin = stdin
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("sluice %s: %w: %.2000s", args[0], err, output)
	}
	return nil
}

func (r *rig) apply(format string, args ...any) error {
	return r.sluice(strings.NewReader(fmt.Sprintf(format, args...)), "apply", "-")
}

func targetDocument(name, connector, properties string, args ...any) string {
	return fmt.Sprintf("{kind: target, metadata: {name: %s}, spec: {connector: %s, properties: {%s}}}", name, connector, fmt.Sprintf(properties, args...))
}

// query sends an operation. Any error in the answer is an error.
func (r *rig) query(format string, args ...any) error {
	body, _ := json.Marshal(map[string]string{"query": fmt.Sprintf(format, args...)})
	answer, err := r.call(http.MethodPost, r.url+"/graphql", "application/json", body)
	if err != nil {
		return err
	}
	var response struct{ Data, Errors json.RawMessage }
	if json.Unmarshal(answer, &response) != nil || response.Errors != nil || bytes.Contains(response.Data, []byte(`"userErrors":[{`)) {
		return fmt.Errorf("%.2000s", answer)
	}
	return nil
}

func (r *rig) call(method, address, contentType string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(r.ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", contentType)
	if strings.HasPrefix(address, r.url+"/") {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("%s %s: %s: %.2000s", method, address, response.Status, answer)
	}
	return answer, err
}

func (r *rig) path(elements ...string) string {
	return filepath.Join(append([]string{r.dir}, elements...)...)
}

func nothing() error { return nil }
