package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
)

const (
	subscriberCount = 1000
	subscription    = `{"query": "subscription { streamMonitoring(id: \"watched\") { status backlog lagSeconds load { done total } ` +
		`ingestion { count perSecond } processing { count perSecond } publishing { count perSecond } exceptions { count } } }"}`
)

// loadUnderSubscribers compares a first load that nobody watches with one that 1,000 do. The clients share the machine.
func loadUnderSubscribers(r *rig) error {
	unwatched := r.load("watched", "warehouse", func() error {
		var count int
		err := r.warehouse.QueryRow(r.ctx, "select count(*) from watched").Scan(&count)
		return r.expectAll(count, err)
	})
	watched := unwatched
	unwatched.name, watched.name = "no subscriber", "1,000 subscribers"
	var audience *audience
	watched.prepare = func() (err error) {
		if err = unwatched.prepare(); err == nil {
			audience, err = r.subscribe()
		}
		return err
	}
	watched.check = func() error { return errors.Join(audience.leave(), unwatched.check()) }
	return errors.Join(r.compare(unwatched, watched, 0.9), r.remove("watched"))
}

// audience is subscribers over SSE. The first never reads.
type audience struct {
	end     context.CancelFunc
	readers sync.WaitGroup
	// informed counts those that have seen the stream streaming.
	informed atomic.Int64
}

func (r *rig) subscribe() (*audience, error) {
	ctx, end := context.WithCancel(r.ctx)
	a := &audience{end: end}
	for i := range subscriberCount {
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, r.url+"/graphql", strings.NewReader(subscription))
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"text/event-stream"}}
		response, err := http.DefaultClient.Do(request) //nolint:bodyclose // Ending the context closes it.
		if err != nil {
			end()
			return nil, err
		}
		if i == 0 {
			continue
		}
		lines := bufio.NewScanner(response.Body)
		if !scanTo(lines, `"NEW"`) {
			end()
			return nil, fmt.Errorf("subscriber %d got no figures: %s", i, response.Status)
		}
		a.readers.Go(func() {
			if scanTo(lines, `"STREAMING"`) {
				a.informed.Add(1)
				scanTo(lines, "\x00")
			}
		})
	}
	return a, nil
}

func scanTo(lines *bufio.Scanner, text string) bool {
	for lines.Scan() {
		if strings.Contains(lines.Text(), text) {
			return true
		}
	}
	return false
}

func (a *audience) leave() error {
	a.end()
	a.readers.Wait()
	if informed := a.informed.Load(); informed != subscriberCount-1 {
		return fmt.Errorf("only %d subscribers saw the load", informed)
	}
	return nil
}
