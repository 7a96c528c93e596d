package task

// Erase deletes erased records from containers of one target.
type Erase struct {
	PendingIDs []int64 `json:"pending_ids"`
}

// Kind implements Task.
func (Erase) Kind() string { return "erase" }
