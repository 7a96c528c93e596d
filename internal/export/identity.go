package export

// KeyOf returns the Id under which the feed exports a record. That is its row's key, in the target and among the parked changes.
func (*Feed) KeyOf(recordID string) string { return recordID }

// RecordID is the reverse of KeyOf.
func (*Feed) RecordID(key string) string { return key }
