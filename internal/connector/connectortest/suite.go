// Package connectortest is the suite that defines a working connector. It drives
// the contract as the engine does, in each mode that the connector offers, and
// reads the result back without the connector's help.
package connectortest

import (
	"testing"
	"time"

	"github.com/sluice/sluice/internal/connector"
)

// Harness joins a connector to the suite.
type Harness struct {
	Connector connector.Connector
	// Start prepares the outside system for one case. Cases run in parallel, and
	// their containers have distinct names of lower-case letters and digits.
	Start func(t *testing.T) System

	// TimePrecision is what the target truncates times to. Zero keeps nanoseconds.
	TimePrecision time.Duration
	// Irrevocable says that a row is public once it is sent, and that no load or
	// Drop takes it back: an endpoint, a topic.
	Irrevocable bool
	// AppendsInPlace says that a load which does not replace adds its events to the log as they are staged, so that they stay if it is never published.
	AppendsInPlace bool
	// Versioned says that a target which is not transactional still ignores a
	// synchronized row with an older Position than it holds.
	Versioned bool
}

// System is the outside system of one case. Where a nil member is allowed, it skips the cases that need it.
type System struct {
	// Settings lead to the system. Give every secret that it tolerates a distinctive value.
	Settings connector.Settings

	// Read returns what a reader of a BatchTarget's container sees, and nothing if
	// there is no container. An Irrevocable event log is returned in the order of
	// arrival, repeats included; a synchronized topic as it would be after compaction.
	Read func(t *testing.T, container connector.Container) []Record
	// Outage, which may be nil, stands between the connector and the system. See Proxy.
	Outage Switch
	// Refuse, which may be nil, makes the system refuse rows in which the text
	// column has the given text. It is called when the container has been published.
	Refuse func(t *testing.T, container connector.Container, column, text string)
	// Foreign makes a container of that name, with something in it, as a stranger
	// would. It is nil if containers have no owner.
	Foreign func(t *testing.T, name string)
	// Edit sets a text column of one record behind the connector's back. A Verifiable connector needs it, and Remove.
	Edit func(t *testing.T, container connector.Container, key, column, text string)
	// Remove, which may be nil, removes a container behind the connector's back.
	Remove func(t *testing.T, container connector.Container)
	// List names all that the system holds for this case, bookkeeping shared by
	// containers aside: tables, indexes or files, temporary ones too. It is nil if Irrevocable.
	List func(t *testing.T) []string

	// ReadFile returns the rows of a FileTarget's file, by the name that Export was given.
	ReadFile func(t *testing.T, container connector.Container, name string) []Record
}

// Switch takes a system off the network and puts it back.
type Switch interface {
	Cut()
	Restore()
}

type testCase struct {
	name string
	run  func(*stream)
}

var batchCases = []testCase{
	{"DeliversAFirstLoad", deliversAFirstLoad},
	{"DeliversAnEmptyLoad", deliversAnEmptyLoad},
	{"FollowsUpdatesAndDeletes", followsUpdatesAndDeletes},
	{"FollowsARecordThatLeavesAndEntersAgain", followsLeavingAndEntering},
	{"TakesWideAndLongBatches", takesWideAndLongBatches},
	{"FollowsEdgesAndCodes", followsEdgesAndCodes},
	{"AppliesPartialEdges", appliesPartialEdges},
	{"SurvivesTheReplayOfEveryStep", survivesReplay},
	{"IgnoresAStaleWorker", ignoresAStaleWorker},
	{"ReprocessesWithOtherColumns", reprocessesWithOtherColumns},
	{"AppliesADifference", appliesADifference},
	{"ChangesColumnsWithADifference", changesColumnsWithADifference},
	{"RemovesARefusedRowInADifference", removesARefusedRowInADifference},
	{"NeedsAFullLoadForALostContainer", needsAFullLoadForALostContainer},
	{"ReprocessesInAnotherMode", reprocessesInAnotherMode},
	{"DiscardsAnAbandonedLoad", discardsAnAbandonedLoad},
	{"DropsAStagedLoadOnRequest", dropsAStagedLoadOnRequest},
	{"ErasesFromBothCopiesOfALoad", erasesFromBothCopiesOfALoad},
	{"AppendsALoadToAnEventLog", appendsALoad},
	{"RecoversFromAnOutage", recoversFromAnOutage},
	{"RefusesOneRowAmongGoodOnes", refusesOneRow},
	{"TakesOverAForeignContainerOnlyIfTold", takesOverOnlyIfTold},
	{"KeepsTwoStreamsApart", keepsTwoStreamsApart},
	{"NoticesALostContainer", noticesALostContainer},
	{"DropsAllThatItMade", dropsAllThatItMade},
}

var fileCases = []testCase{
	{"ExportsAWholeFile", exportsAWholeFile},
	{"LeavesTheFileOfARepeatedRun", leavesTheFileOfARepeatedRun},
	{"PublishesNothingIfTheRowsFail", publishesNothingIfTheRowsFail},
	{"ExportsAfterAnOutage", exportsAfterAnOutage},
}

var valueCases = []testCase{
	{"KeepsEveryValue", keepsEveryValue},
	{"KeepsOrRefusesAwkwardNames", keepsOrRefusesAwkwardNames},
	{"KeepsSimilarKeysApart", keepsSimilarKeysApart},
}

// Run runs the suite.
func Run(t *testing.T, h Harness) {
	t.Helper()
	spec := h.Connector.Spec()
	start := func(name string, mode connector.Mode, run func(*stream)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(newStream(t, h, mode))
		})
	}
	start("PassesItsCheck", spec.Modes[0], passesItsCheck)
	start("NamesEachMissingSetting", spec.Modes[0], namesEachMissingSetting)
	start("KeepsSecretsOutOfErrors", spec.Modes[0], keepsSecretsOutOfErrors)

	if spec.Verifiable {
		for _, c := range readBackCases {
			start("read_back/"+c.name, connector.Synchronized, c.run)
		}
	}

	kindCases := batchCases
	if spec.Scheduled {
		kindCases = fileCases
	}
	for _, mode := range spec.Modes {
		for _, cases := range [][]testCase{kindCases, valueCases, dataStreamCases[mode]} {
			for _, c := range cases {
				start(string(mode)+"/"+c.name, mode, c.run)
			}
		}
	}
}
