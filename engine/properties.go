package engine

import (
	"github.com/weir/weir/internal/properties"
	"github.com/weir/weir/internal/security"
)

// readProperties leaves in Properties only those that have an effect, with their references filled in.
func (r *run) readProperties() error {
	if r.security != nil || len(r.Properties) == 0 {
		return nil
	}
	used, warnings, err := properties.FromMap(r.Properties).Resolve()
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		r.notice(warning)
	}
	config, err := security.New(used)
	if r.security, r.Properties = &config, used.Map(); len(r.Brokers) == 0 {
		r.Brokers = used.Brokers()
	}
	return err
}
