package action

import (
	"errors"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/export/action/expression"
)

func (c *compiler) expression(a *Action) (operation, error) {
	compiled, err := expression.Compile(a.Expression, c.layout, &c.patterns)
	var resultType value.Type
	if err == nil {
		resultType = compiled.Type()
	}
	to, toErr := c.destination(a.Field, resultType)
	if toErr == nil {
		toErr = checkConvertible(resultType, to.Field)
	}
	if err := errors.Join(fault.At(toErr, "field"), fault.At(err, "expression")); err != nil {
		return nil, err
	}
	return func(row []value.Value) error {
		v, err := compiled.Eval(row)
		if err == nil && v.Present {
			v, err = convert(v.Text, resultType, to.Field)
		}
		switch {
		case err != nil:
			return err
		case !v.Present && isRequired(to):
			return errors.New("is null, but every exported record needs this field")
		case outgrows(len(v.Text), row[to.Index].Text):
			return errTooLarge
		}
		row[to.Index] = v
		return nil
	}, nil
}
