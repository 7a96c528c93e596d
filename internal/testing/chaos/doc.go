// Package chaos has one test. It runs two server processes on one database under random writes, edits,
// controls and faults, and then compares every target with a model. docs/guarantees.md has the method.
package chaos
