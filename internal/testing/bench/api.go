package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	streamCount  = 1000
	startedCount = 50
	answerGoal   = 200 * time.Millisecond
)

// listAndPreview has a stream for each segment. Only those on the first page have
// loaded, as each load reads all records. Half of them are then paused, and
// records are changed before each request, so that it has backlogs to count.
func listAndPreview(r *rig) error {
	var documents, names, paused []string
	for segment := range streamCount {
		name := fmt.Sprintf("segment-%04d", segment)
		documents = append(documents, fmt.Sprintf(`{kind: stream, metadata: {name: %s, folder: folder-%d}, spec: {
			filter: {field: customer.segment, op: equals, value: %d}, export: {target: warehouse, mappings: [{source: customer.company}]}}}`, name, segment%20, segment))
		if segment >= startedCount {
			continue
		}
		if names = append(names, name); segment%2 == 0 {
			paused = append(paused, name)
		}
	}
	if err := r.apply("%s", strings.Join(documents, "\n---\n")); err != nil {
		return err
	}
	if err := r.sluice(nil, append([]string{"stream", "start"}, names...)...); err != nil {
		return err
	}
	for _, name := range names {
		if err := r.query("mutation { awaitStream(id: %q, timeoutSeconds: 3600) { userErrors { message } } }", name); err != nil {
			return err
		}
	}
	if err := r.sluice(nil, append([]string{"stream", "pause"}, paused...)...); err != nil {
		return err
	}
	const list = `streams(first: %d) { totalCount nodes { name status indicators backlog exported failed folder { name } export { target { name health } } } }`
	const preview = `records(first: 50, filter: {field: %q, op: %s, value: %q}) { nodes { name originCode properties { key value } } }`
	for _, request := range []struct{ name, selection string }{
		{"a page of 50 streams", fmt.Sprintf(list, 50)},
		{"a page of 1,000 streams", fmt.Sprintf(list, 1000)},
		{"preview, 5% match", fmt.Sprintf(preview, "customer.country", "EQUALS", "Harbour")},
		{"preview, 0.1% match", fmt.Sprintf(preview, "customer.segment", "EQUALS", "999")},
		{"preview, no match", fmt.Sprintf(preview, "customer.country", "EQUALS", "Atlantis")},
	} {
		if err := r.timeRequest(request.name, request.selection, names[len(names)-1]); err != nil {
			return err
		}
	}
	return r.sluice(nil, append([]string{"stream", "stop"}, names...)...)
}

func (r *rig) timeRequest(name, selection, lastStream string) error {
	var times []time.Duration
	for range r.rounds {
		var writes []string
		for id := range 100 {
			writes = append(writes, fmt.Sprintf(`{code: "/Customer#import:%d", properties: {customer: {company: "%d"}}}`, id+1, time.Now().UnixNano()))
		}
		err := r.query(`mutation { writeRecords(input: [%s]) { userErrors { message } } awaitStream(id: %q) { userErrors { message } } }`,
			strings.Join(writes, " "), lastStream)
		if err != nil {
			return err
		}
		began := time.Now()
		if err := r.query("query Counted { %s }", selection); err != nil {
			return err
		}
		times = append(times, time.Since(began))
	}
	if err := r.query("{ version }"); err != nil { // By its answer, the log has been read.
		return err
	}
	fmt.Printf("  %-28s %7d ms (%d to %d), %d statements %s\n", name, median(times).Milliseconds(), slices.Min(times).Milliseconds(),
		slices.Max(times).Milliseconds(), r.statements.Load(), against(median(times) <= answerGoal, "200 ms or less"))
	return nil
}
