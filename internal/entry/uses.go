package entry

import (
	"context"
	"slices"
)

// ListUses takes an engine.Config, as Plan does.
var ListUses func(ctx context.Context, script string, config any) (Uses, error)

// Uses is what a script does with topics, other than internal ones.
type Uses struct {
	Topics []TopicUse
	// Unknown says why the list may be short, if it may: a stream's columns could not be inferred.
	Unknown string
}

// TopicUse is what is done with one topic. Create means that it is created if it is missing.
type TopicUse struct {
	Name                string
	Read, Write, Create bool
}

// Add merges a use with any other of the same topic.
func (u *Uses) Add(use TopicUse) {
	i := slices.IndexFunc(u.Topics, func(other TopicUse) bool { return other.Name == use.Name })
	if i < 0 {
		u.Topics = append(u.Topics, use)
		return
	}
	known := &u.Topics[i]
	known.Read, known.Write, known.Create = known.Read || use.Read, known.Write || use.Write, known.Create || use.Create
}
