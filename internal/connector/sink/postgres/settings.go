package postgres

import (
	"errors"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/pgclient"
)

func parseSettings(settings connector.Settings) (*pgxpool.Config, error) {
	config, err := pgclient.Config(settings[settingURL], settings[settingPassword])
	if err := errors.Join(
		fault.At(err, settingURL),
		fault.At(rules.ValidateName("schema", settings[settingSchema]), settingSchema),
	); err != nil {
		return nil, err
	}
	return config, nil
}
