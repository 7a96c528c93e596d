package connector

import "context"

// Surveyor is a BatchTarget that can tell a plan what a load would find.
type Surveyor interface {
	// Survey changes nothing. A container that does not exist has the zero Survey.
	Survey(ctx context.Context, container Container, load Load) (Survey, error)
}

// Survey is what a target holds under a container's name.
type Survey struct {
	// Rows counts the rows of the container, if it is its owner's.
	Rows int64
	// KeptColumns names the columns that someone else has added. A load keeps them and their values.
	KeptColumns []string
	// Foreign lists the tables or indexes that the container needs and that its owner did not make.
	// With TakeOver, Begin keeps a copy of each before it empties it.
	Foreign []Foreign
	// Obstacles has a sentence for each thing that would block the load, such as a view on a column that is to be dropped.
	Obstacles []string
	// NeedsFullLoad says that Begin would answer a Load.Difference with ErrNeedsFullLoad. The survey is then that of a full load.
	NeedsFullLoad bool
}

// Foreign is a table or an index that someone else has made.
type Foreign struct {
	Name    string
	Rows    int64
	Columns []string
	// Copy is the name under which a take-over would keep what it holds.
	Copy string
}

// Screener is a Connector that can tell, without asking the target, that a row would be refused.
type Screener interface {
	// Screen returns a function that says why a row does not fit the container, or "".
	// The container has passed Validate. The function is safe for concurrent use.
	Screen(settings Settings, container Container) func(*Row) string
}

// Sleeper is a Target that may pause while nobody uses it, and that a Check would keep awake.
type Sleeper interface {
	// Reach checks as much as it can without waking the target. The periodic health check uses it in place of Check, while the
	// target is healthy and no write to it is failing.
	Reach(ctx context.Context) error
}
