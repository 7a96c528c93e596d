package demo

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

// The suppliers are made up from these parts.
var (
	trees     = []string{"Alder", "Birch", "Cedar", "Elm", "Fir", "Hazel", "Juniper", "Larch", "Maple", "Oak", "Pine", "Rowan", "Willow"}
	places    = []string{"Bay", "Brook", "Hill", "Point", "Valley"}
	trades    = []string{"Castings", "Fasteners", "Logistics", "Packaging", "Textiles", "Timber", "Valves", "Wire"}
	countries = []string{"Germany", "France", "Poland", "Norway", "Brazil", "Japan", "Canada"}
)

// sampleRecords returns a category for each trade and a supplier for each combination of the parts, the same each time.
func sampleRecords() []record.Write {
	category := func(trade string) field.Code { return field.Code("/Category#demo:" + strings.ToLower(trade)) }
	var writes []record.Write
	for _, trade := range trades {
		writes = append(writes, record.Write{Code: category(trade), Name: new(value.Of(trade))})
	}
	for i := range len(trees) * len(places) * len(trades) {
		trade := trades[i%len(trades)]
		writes = append(writes, record.Write{
			Code: field.Code("/Supplier#demo:" + strconv.Itoa(i+1)),
			Name: new(value.Of(trees[i%len(trees)] + " " + places[i%len(places)] + " " + trade)),
			Properties: []record.Property{
				{Key: "supplier.country", Input: value.Input{Type: value.Text, Text: countries[i%len(countries)]}},
				{Key: "supplier.account", Input: value.Input{Type: value.Text, Text: fmt.Sprintf("XX00%012d", (i+1)*7_919_003)}},
				{Key: "supplier.creditLimit", Input: value.Input{Type: value.Number, Text: fmt.Sprintf("%d.%02d", 5000+i*137%45000, i*25%100)}},
				{Key: "supplier.active", Input: value.Input{Type: value.Boolean, Text: strconv.FormatBool(i%9 != 8)}},
			},
			Edges: []record.Edge{{Type: "/Supplies", To: category(trade)}},
		})
	}
	return writes
}
