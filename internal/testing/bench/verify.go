package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// verifyPostgres sets a verification against the first load before it. Three rows are
// spoilt in between, so that it is seen to find them and pays for deciding on them.
func verifyPostgres(r *rig) error {
	load := r.load("verified", "warehouse", func() error { return nil })
	load.name = "first load"
	var output []byte
	var peak int
	verify := side{
		name: "verify",
		prepare: func() error {
			_, err := r.warehouse.Exec(r.ctx, `update verified set city = 'Elsewhere' where id = 1; update verified set "Id" = gen_random_uuid() where id = 2`)
			r.stopServer() // The new process's peak is that of the verification.
			return errors.Join(err, r.startServer())
		},
		work: func() (err error) {
			output, err = r.command("stream", "verify", "verified", "--repair", "-o", "json").CombinedOutput()
			if err != nil {
				return fmt.Errorf("%w: %.2000s", err, output)
			}
			return nil
		},
		check: func() error {
			type counts struct{ Checked, Missing, Extra, Different, Repaired int }
			var found counts
			if json.NewDecoder(bytes.NewReader(output)).Decode(&found) != nil || found != (counts{r.records + 1, 1, 1, 1, 3}) {
				return fmt.Errorf("the result is not what was done to the table: %.2000s", output)
			}
			used, err := r.peakMemory()
			peak = max(peak, used)
			return err
		},
	}
	if err := r.compare(load, verify, 1/1.5); err != nil {
		return err
	}
	printPeakMemory(peak)
	return r.remove("verified")
}
