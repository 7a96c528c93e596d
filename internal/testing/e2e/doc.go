// Package e2e tests Sluice from outside: through its API and CLI, on real
// servers, reading the targets with other clients than its own.
package e2e
