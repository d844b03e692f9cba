package present

import (
	"fmt"

	"github.com/weir/weir/internal/doctor"
)

// Check writes one of weir doctor's findings. A fix is never wrapped, since it may be a command to copy.
func (o Output) Check(c doctor.Check) error {
	if o.onlyJSON() {
		return jsonLines(o, c)
	}
	text := fmt.Sprintf("%-8s %-18s %s\n", c.Result, safe(c.Name), safe(c.Detail))
	if c.Fix != "" {
		text += fmt.Sprintf("%-8s %s\n", "", safe(c.Fix))
	}
	return o.write(text)
}
