package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
)

const (
	elasticsearchVariable = "SLUICE_TEST_ELASTICSEARCH_URL"
	// bulkBytes is the size of a ready-made body.
	bulkBytes = 4 << 20
)

type search struct {
	*rig
	address string
}

func (s search) do(method, path, body string, into any) error {
	answer, err := s.call(method, s.address+path, "application/json", []byte(body))
	if err != nil || into == nil {
		return err
	}
	return json.Unmarshal(answer, into)
}

func (s search) expectAllIn(index string) error {
	var answer struct{ Count int }
	err := s.do(http.MethodGet, "/"+index+"/_count", "", &answer)
	return s.expectAll(answer.Count, err)
}

// firstLoadIntoElasticsearch loads once untimed. That warms the server up, and
// gives the documents and the mappings for the ready-made bodies.
func firstLoadIntoElasticsearch(r *rig) error {
	s := search{r, strings.TrimSuffix(os.Getenv(elasticsearchVariable), "/")}
	if s.address == "" {
		fmt.Printf("  skipped: set %s, or run RUN='make bench' .ci/run with_servers\n", elasticsearchVariable)
		return nil
	}
	const loaded, posted = "sluice-bench-loaded", "sluice-bench-posted"
	if err := r.apply("%s", targetDocument("search", "elasticsearch", "url: %q", s.address)); err != nil {
		return err
	}
	sluice := r.load(loaded, "search", func() error { return s.expectAllIn(loaded) })
	if _, err := r.time(sluice); err != nil {
		return err
	}
	var indexes map[string]struct{ Mappings json.RawMessage }
	if err := s.do(http.MethodGet, "/"+loaded+"/_mapping", "", &indexes); err != nil {
		return err
	}
	bodies, err := s.bulkBodies(loaded)
	if err != nil {
		return err
	}
	dropPosted := func() error { return s.do(http.MethodDelete, "/"+posted+"?ignore_unavailable=true", "", nil) }
	limit := side{
		name: "ready-made bulk bodies",
		prepare: func() (err error) {
			for _, index := range indexes {
				err = errors.Join(dropPosted(), s.do(http.MethodPut, "/"+posted, `{"settings": {"refresh_interval": -1}, "mappings": `+string(index.Mappings)+"}", nil))
			}
			return err
		},
		work: func() error {
			for _, body := range bodies {
				if _, err := r.call(http.MethodPost, s.address+"/"+posted+"/_bulk?filter_path=errors", "application/x-ndjson", body); err != nil {
					return err
				}
			}
			return s.do(http.MethodPost, "/"+posted+"/_refresh", "", nil)
		},
		check: func() error { return s.expectAllIn(posted) },
	}
	return errors.Join(r.compare(limit, sluice, 0.8), r.remove(loaded), dropPosted())
}

func (s search) bulkBodies(index string) ([][]byte, error) {
	bodies := [][]byte{nil}
	for after := 0; after < s.records; after += 10_000 {
		var answer struct {
			Hits struct {
				Hits []struct {
					ID     string          `json:"_id"`
					Source json.RawMessage `json:"_source"`
				}
			}
		}
		if err := s.do(http.MethodPost, "/"+index+"/_search", fmt.Sprintf(`{"size": 10000, "sort": "id", "search_after": [%d]}`, after), &answer); err != nil {
			return nil, err
		}
		for _, hit := range answer.Hits.Hits {
			if len(bodies[len(bodies)-1]) >= bulkBytes {
				bodies = append(bodies, nil)
			}
			last := &bodies[len(bodies)-1]
			*last = fmt.Appendf(*last, "{\"index\":{\"_id\":%q}}\n%s\n", hit.ID, hit.Source)
		}
	}
	return bodies, nil
}
