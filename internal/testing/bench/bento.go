package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
)

// bento is the side on which the peer copies a query's rows to a table. suffix ends its INSERT.
// PostgreSQL flattens and masks for it, which is faster than its own mapping.
func (r *rig) bento(query, table, suffix string) (work func() error, err error) {
	var columns, args []string
	for _, name := range exportedColumns() {
		columns, args = append(columns, `"`+name+`"`), append(args, "this."+name)
	}
	config, _ := json.Marshal(map[string]any{
		"http": map[string]any{"enabled": false}, "logger": map[string]any{"level": "error"},
		"input": map[string]any{"batched": map[string]any{
			"policy": map[string]any{"count": 1000, "period": "100ms"},
			"child":  map[string]any{"sql_select": map[string]any{"driver": "postgres", "dsn": forLibPQ(r.ownURL), "table": "(" + query + ") flat", "columns": []string{"*"}}},
		}},
		"output": map[string]any{"sql_insert": map[string]any{
			"driver": "postgres", "dsn": forLibPQ(r.warehouseURL), "table": table, "columns": columns, "suffix": suffix,
			"args_mapping": "root = [" + strings.Join(args, ", ") + "]", "max_in_flight": 64,
		}},
	})
	path := r.path(table + ".yaml")
	_, missing := os.Stat(*bentoBinary)
	return func() error {
		if output, err := exec.CommandContext(r.ctx, *bentoBinary, "-c", path).CombinedOutput(); err != nil || len(output) > 0 {
			return errors.Join(err, fmt.Errorf("%.2000s", output))
		}
		return nil
	}, errors.Join(missing, os.WriteFile(path, config, 0o600))
}

// forLibPQ turns TLS off, which that driver otherwise demands.
func forLibPQ(databaseURL string) string {
	address, _ := url.Parse(databaseURL)
	address.RawQuery = "sslmode=disable"
	return address.String()
}
