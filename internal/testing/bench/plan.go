package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// planBesideFirstLoad plans an edit that changes every row, on the stream that the other side has just loaded.
func planBesideFirstLoad(r *rig) error {
	load := r.load("planned", "warehouse", func() error {
		var count int
		err := r.warehouse.QueryRow(r.ctx, "select count(*) from planned").Scan(&count)
		return r.expectAll(count, err)
	})
	load.name = "first load"
	edited := strings.Replace(streamDocument("planned", "warehouse"), "type: mask", "type: upper", 1)
	var output []byte
	plan := side{
		name:    "plan",
		prepare: func() error { return nil },
		work: func() (err error) {
			command := r.command("plan", "-", "-o", "json")
			command.Stdin = strings.NewReader(edited)
			output, err = command.Output()
			return err
		},
		check: func() error {
			var found struct{ Added, Changed, Removed int }
			if err := json.Unmarshal(output, &found); err != nil || found.Added+found.Removed > 0 {
				return fmt.Errorf("the plan is %.2000s", output)
			}
			return r.expectAll(found.Changed, nil)
		},
	}
	return errors.Join(r.compare(load, plan, 1), r.remove("planned"))
}
