package importer_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// numbered returns a file with the ids first to last.
func numbered(first, last int) string {
	file := []byte("id,n\n")
	for id := first; id <= last; id++ {
		file = fmt.Appendf(file, "%d,%d\n", id, id)
	}
	return string(file)
}

func TestSnapshotClearsItsVocabularyFromRecordsThatItLacks(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.load("c.csv", "id,name\n1,Ann\n3,Cy\n99,Only here\n", options{})
	s.load("erp.csv", numbered(1, 20), options{Vocabulary: "erp", Edges: []string{"n=/Owns:/Account"}})
	s.load("erp.csv", "id,dropped\n3,x\n", options{Vocabulary: "erp"})
	s.load("erp.csv", numbered(1, 2), options{Vocabulary: "erp", Origin: "import2"})
	s.load("erp.csv", numbered(1, 2), options{Vocabulary: "erp", EntityType: "/C/Sub"})

	i := s.load("erp.csv", numbered(3, 20), options{Vocabulary: "ERP", Snapshot: true, Edges: []string{"n=/Owns:/Account"}})
	require.Equal(t, []int64{1, 2, 17}, []int64{i.Deleted, i.Updated, i.Unchanged})
	require.Equal(t, map[string]string{"c.id": "1", "c.name": "Ann"}, s.values("1"))
	require.Empty(t, s.record("/C#import:1").Edges)
	require.False(t, s.exists("/C#import:2"))
	require.Equal(t, map[string]string{"c.id": "3", "c.name": "Cy", "erp.id": "3", "erp.n": "3"}, s.values("3"))
	for _, untouched := range []string{"/C#import:99", "/C#import2:2", "/C/Sub#import:2"} {
		require.EqualValues(t, 1, s.record(untouched).Version)
	}
}

func TestSnapshotThatLacksOverATenthNeedsForce(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.load("c.csv", numbered(1, 2500), options{})
	// New records, under a key column that the old ones lack, do not dilute the share.
	file := "no" + numbered(252, 4000)[2:]
	i := s.refuse("c.csv", file, options{Snapshot: true, Key: []string{"no"}})
	require.Contains(t, i.Error, "lacks 251 of the 2500")
	require.Contains(t, i.Error, "--force")
	s.refuse("c.csv", "id,n\n", options{Snapshot: true, DryRun: true})
	require.EqualValues(t, 2499, s.load("c.csv", numbered(1, 1), options{Snapshot: true, Force: true}).Deleted)
	require.True(t, s.exists("/C#import:1"))
}

func TestSnapshotSparesTheRecordsOfSkippedRows(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	opts := options{ColumnTypes: []string{"n=integer"}, Snapshot: true, Force: true, SkipBadRows: true}
	s.load("c.csv", numbered(1, 4), opts)
	i := s.load("c.csv", "id,n\n1,1\n2,oops\n3,3,3\n", opts)
	require.Equal(t, []int64{2, 1}, []int64{i.Skipped, i.Deleted})
	require.False(t, s.exists("/C#import:4"))

	for name, file := range map[string]string{
		"shifted.csv": "n,id\n1,1\n1,5,2\n", "latin1.csv": "id,n\n1,1\n\xe9,2\n", "broken.jsonl": "{\"id\":1,\"n\":1}\n{\"id\":2,\n",
	} {
		i = s.load(name, file, opts)
		require.Zero(t, i.Deleted)
		require.Contains(t, notices(i), "removes nothing")
	}
}
