package action

import "github.com/sluice/sluice/internal/fault"

func (c *compiler) expression(*Action) (operation, error) {
	return nil, fault.Invalid("expressions are not supported yet")
}
