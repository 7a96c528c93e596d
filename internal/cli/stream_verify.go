package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

// verification is a verification together with its findings.
type verification struct {
	client.Verification
	Findings []client.Finding `json:"findings"`
}

func wrongRecords(v client.Verification) int64 { return v.Missing + v.Extra + v.Different }

func (a *app) verifyCommand() *cobra.Command {
	var repair, noWait bool
	var timeout time.Duration
	cmd := a.newCommand(command{
		use: "verify STREAM",
		help: `Compare what a stream's target holds with what it should.

It reads the table or index itself, while changes flow, and reports the records
that are missing, extra or different. The exit status is 1 while any remain.`,
		examples: []string{"sluice stream verify german-customers", "sluice stream verify german-customers --repair -o json"},
		run: func(ctx context.Context, args []string) error {
			result, err := client.VerifyStream(ctx, a.api, args[0], repair)
			if err != nil {
				return err
			}
			queued := result.VerifyStream.Verification
			if noWait {
				return a.out.resultf(queued, "Queued verification %s", queued.Id)
			}
			ctx, cancel := context.WithTimeoutCause(ctx, timeout,
				fmt.Errorf("verification %s is not done after %s; it goes on, and 'sluice stream verification %[1]s' shows it", queued.Id, timeout))
			defer cancel()
			v, err := a.followVerification(ctx, queued.Id)
			if err != nil {
				return err
			}
			if v.Error != nil {
				return fmt.Errorf("verification %s failed: %s", v.Id, *v.Error)
			}
			return cmp.Or(a.printVerification(v), whatRemains(v.Verification))
		},
	})
	cmd.Flags().BoolVar(&repair, "repair", false, "send the records that are wrong again, and delete the extra ones")
	cmd.Flags().BoolVar(&noWait, "no-wait", false, "return once the verification is queued")
	timeoutFlag(cmd, &timeout, time.Hour)
	return cmd
}

func whatRemains(v client.Verification) error {
	switch remaining := wrongRecords(v) - v.Repaired; {
	case remaining == 0:
		return nil
	case v.Repair:
		return fmt.Errorf("%s could not be repaired; 'sluice stream parked' and 'sluice stream log' have the reasons", counted(remaining, "record"))
	default:
		return fmt.Errorf("the target has %s; --repair sets that right", counted(remaining, "wrong record"))
	}
}

func (a *app) getVerification(ctx context.Context, id string) (*verification, error) {
	found, err := client.GetVerification(ctx, a.api, id)
	if err != nil || found.Verification == nil || found.Found == nil {
		return nil, cmp.Or(err, notFound("verification", id))
	}
	return &verification{*found.Verification, found.Found.Findings}, nil
}

func (a *app) followVerification(ctx context.Context, id string) (v *verification, err error) {
	bar := newProgress(a.out.stderr)
	defer bar.clear()
	err = poll(ctx, func() (bool, error) {
		v, err = a.getVerification(ctx, id)
		if err != nil {
			return false, err
		}
		bar.show("Verifying", v.Checked, 0)
		return v.FinishedAt != nil, nil
	})
	if err != nil {
		return nil, err
	}
	return a.getVerification(ctx, id) // Its findings were read beside its state, and may be older.
}

func (a *app) printVerification(v *verification) error {
	var lines []string
	for _, f := range v.Findings {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%-9s  %s  %s", f.Kind, f.RecordId, joined(f.Fields))))
	}
	if more := wrongRecords(v.Verification) - int64(len(v.Findings)); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	summary := "Checked " + verificationSummary(v.Verification)
	switch {
	case v.Error != nil:
		summary += "; then it failed: " + *v.Error
	case v.FinishedAt == nil:
		summary += "; it is " + string(v.State)
	}
	return a.out.result(v, append(lines, summary)...)
}

func verificationSummary(v client.Verification) string {
	summary := fmt.Sprintf("%s: %d missing, %d extra, %d different", counted(v.Checked, "record"), v.Missing, v.Extra, v.Different)
	if v.Repair {
		summary += fmt.Sprintf(", %d repaired", v.Repaired)
	}
	return summary
}

func scheduleSummary(s *client.VerifySchedule) string {
	summary := fmt.Sprintf("%s (%s)", s.Schedule, s.TimeZone)
	if s.Repair {
		summary += " with repair"
	}
	return summary + ", next at " + timestamp(s.NextRunAt)
}

// whyIncomplete says why a stream's target lacks rows or holds stale ones, and what to do. It is "" if nothing says so.
func whyIncomplete(s *client.Stream) string {
	switch {
	case !slices.Contains(s.Indicators, client.StreamIndicatorIncomplete):
		return ""
	case s.Failed > 0:
		return counted(s.Failed, "parked change") + "; 'sluice stream parked' has the reasons"
	case s.NextRunAt != nil:
		return "changes were dismissed; the next file tries them again"
	}
	return "changes were dismissed, or a verification found faults; 'sluice stream verify --repair' or 'sluice stream reprocess' sends them again"
}

func addVerification(d *details, s *client.Stream) {
	switch v := s.LastVerification; {
	case v == nil:
	case v.Error != nil:
		d.add("verification failed", text(v.FinishedAt)+", "+*v.Error)
	default:
		d.add("last verified", text(v.FinishedAt)+", "+verificationSummary(*v))
	}
	if s.VerifySchedule != nil {
		d.add("verify schedule", scheduleSummary(s.VerifySchedule))
	}
}

func (a *app) verificationCommand() *cobra.Command {
	return a.newCommand(command{
		use:      "verification ID",
		help:     "Show a verification and the records that it found wrong.",
		examples: []string{"sluice stream verification 17"},
		run: func(ctx context.Context, args []string) error {
			v, err := a.getVerification(ctx, args[0])
			if err != nil {
				return err
			}
			return a.printVerification(v)
		},
	})
}

var verificationTable = &table[client.Verification]{
	empty:  "No verifications.",
	header: []string{"ID", "STATE", "MANUAL", "REQUESTED", "CHECKED", "MISSING", "EXTRA", "DIFFERENT", "REPAIRED", "ERROR"},
	row: func(v client.Verification) []string {
		return []string{
			v.Id, string(v.State), yesNo(v.Manual), timestamp(v.RequestedAt),
			number(v.Checked), number(v.Missing), number(v.Extra), number(v.Different), number(v.Repaired), text(v.Error),
		}
	},
}

func (a *app) verificationsCommand() *cobra.Command {
	return verificationTable.pagedCommand(a, command{
		use:      "verifications STREAM",
		help:     "List a stream's verifications, newest first.",
		examples: []string{"sluice stream verifications german-customers --limit 5"},
	}, func(ctx context.Context, args []string, first int, after *string) ([]client.Verification, client.PageInfo, error) {
		found, err := client.ListVerifications(ctx, a.api, args[0], first, after)
		stream, err := existing(found.Stream, err, "stream", args[0])
		return stream.Verifications.Nodes, stream.Verifications.PageInfo, err
	})
}

func (a *app) scheduleVerificationCommand() *cobra.Command {
	var input client.VerifyScheduleInput
	cmd := a.newCommand(command{
		use:  "schedule-verification STREAM SCHEDULE",
		help: "Set when a stream is verified by itself.\n\nThe schedule is hourly, daily, weekly, a cron expression, or never.",
		examples: []string{
			"sluice stream schedule-verification german-customers daily --repair",
			"sluice stream schedule-verification german-customers '30 2 * * MON-FRI' --time-zone Europe/Berlin",
			"sluice stream schedule-verification german-customers never",
		},
		run: func(ctx context.Context, args []string) error {
			wanted := &input
			input.Schedule = args[1]
			if strings.EqualFold(args[1], "never") {
				wanted = nil
			}
			result, err := client.ScheduleVerification(ctx, a.api, args[0], wanted)
			if err != nil {
				return err
			}
			stream := result.ScheduleVerification.Stream
			if stream.VerifySchedule == nil {
				return a.out.resultf(stream, "Stream %s is verified only on demand", stream.Name)
			}
			return a.out.resultf(stream, "Stream %s is verified %s", stream.Name, scheduleSummary(stream.VerifySchedule))
		},
	})
	optionalFlag(cmd, &input.TimeZone, "time-zone", "the zone that the schedule is read in (default UTC)")
	cmd.Flags().BoolVar(&input.Repair, "repair", false, "set right what is found")
	return cmd
}
