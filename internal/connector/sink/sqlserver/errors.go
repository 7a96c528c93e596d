package sqlserver

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	mssql "github.com/microsoft/go-mssqldb"
)

// The error numbers that mean something here.
const (
	errorUnknownDatabase    = 911
	errorDeadlock           = 1205
	errorCannotOpenDatabase = 4060
	// errorOtherDatabase comes instead if the login has a default database that it can open.
	errorOtherDatabase = 4063
	errorFirewall      = 40615
	// errorUnboundView is for the columns of a view that is already broken.
	errorUnboundView = 2020

	// Numbers from errorFirstCustom on are a trigger's, or Sluice's own.
	errorFirstCustom = 50000
	errorMoved       = 758301
	errorBusy        = 758302
	errorBrokenView  = 758303
	errorHiddenWrite = 758304
)

var (
	// The login failed, is disabled or locked, or its password has expired.
	errorsOfLogin = []int32{18456, 18470, 18486, 18487, 18488}
	// Azure SQL is busy, or at a limit of its tier.
	errorsOfThrottling = []int32{10928, 10929, 40501, 49918, 49919, 49920}
	// A server without OPENJSON reports one of these.
	errorsOfSyntax = []int32{102, 195, 208, 319}
	// A constraint, an index or a view depends on a column, a key or a table.
	errorsOfDependents = []int32{3725, 3726, 3729, 4922, 5074, 15336, errorBrokenView}
	// A name is taken, by the database's collation or by something that the user cannot see.
	errorsOfNames = []int32{2705, 2714}
	errorsOfRows  = []int32{
		515, 547, 2601, 2627, // Constraints.
		511, 1946, 2628, 8152, // Sizes.
		220, 241, 242, 245, 8114, 8115, 8134, 8169, // Conversions and arithmetic, as in a computed column.
		3609,  // A trigger rolled back.
		33504, // A security policy's block predicate.
	}
)

// serverErrors returns all that the server said in err.
func serverErrors(err error) []mssql.Error {
	last, _ := errors.AsType[mssql.Error](err)
	return last.All
}

// said reports whether the server raised one of numbers.
func hasError(err error, numbers ...int32) bool {
	return slices.ContainsFunc(serverErrors(err), func(e mssql.Error) bool { return slices.Contains(numbers, e.Number) })
}

func message(err error) string {
	var sentences []string
	for _, e := range serverErrors(err) {
		sentences = append(sentences, e.Message)
	}
	return strings.Join(sentences, " ")
}

// refusal returns the server's reason if err is about the rows. Otherwise it returns "".
func refusal(err error) string {
	if hasError(err, errorMoved, errorBusy, errorDeadlock) {
		return ""
	}
	for _, e := range serverErrors(err) {
		if slices.Contains(errorsOfRows, e.Number) || e.Number >= errorFirstCustom {
			return fmt.Sprintf("%s (error %d)", e.Message, e.Number)
		}
	}
	return ""
}
