package delivery

// WritersOf is a relation of the readers that write to a data log.
func WritersOf(logID string) string {
	return "(select * from reader where id = any(array(select from_id from lineage_edge where to_id = " + logID + ")))"
}

// WritersAreBehind is the SQL for "a writer of this data log still has a backlog". See Result.CatchingUp.
func WritersAreBehind(logID string) string {
	return "exists (select from " + WritersOf(logID) + " w where w.sending and (w.catching_up or w.role = 'sink' and w.phase <> 'live'))"
}

// writersCaughtUp holds for a pipeline r that was waiting for the writers of its inputs, once they have caught up. They may
// get there without writing another record, so the pipeline needs a job of its own to move its watermarks.
var writersCaughtUp = `(r.role = 'pipeline' and r.catching_up and not exists (select from reader_input i join data_log l on l.id = i.log_id
	where i.reader_id = r.id and (greatest(i.position, l.floor) < l.head or ` + WritersAreBehind("i.log_id") + `)))`
