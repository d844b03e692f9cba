package main

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/weir/weir/internal/entry"
)

func addScale(flags *pflag.FlagSet, c *entry.ScaleConfig) {
	flags.IntVar(&c.Min, "scale-min", 1, "want at least `N` servers")
	flags.IntVar(&c.Max, "scale-max", 0, "want at most `N` servers (default: no bound)")
	flags.Float64Var(&c.Alpha, "scale-alpha", 0.9, "the `LOAD` above which more servers are wanted")
	flags.Float64Var(&c.Beta, "scale-beta", 0.4, "the `LOAD` below which fewer are wanted")
	flags.DurationVar(&c.Period, "scale-period", time.Minute, "the `TIME` that load is measured over")
	flags.DurationVar(&c.CoolDown, "scale-cool-down", 5*time.Minute, "the least `TIME` between two changes to the number wanted")
	flags.StringVar(&c.Command, "scale-command", "", "a `PROGRAM` that starts and stops servers; its one argument is the number wanted")
	flags.DurationVar(&c.Timeout, "scale-timeout", time.Minute, "the `TIME` after which that program is killed")
}

// checkScale refuses a 0, which the engine would take for the default.
func checkScale(c entry.ScaleConfig) error {
	if c.Min == 0 || c.Alpha == 0 || c.Beta == 0 || c.Period == 0 || c.CoolDown == 0 || c.Timeout == 0 {
		return mistakef("--scale-min, --scale-alpha, --scale-beta, --scale-period, --scale-cool-down and --scale-timeout must be more than 0")
	}
	return nil
}
