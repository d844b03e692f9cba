package window

// Limit is what an operator panics with when it cannot hold any more. It must not be used or saved afterwards.
type Limit string

func (l Limit) Error() string { return string(l) }
