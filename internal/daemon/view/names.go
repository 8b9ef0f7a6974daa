package view

import (
	"fmt"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

func nodeNamed(s *twin.Snapshot, name string) (twin.NodeID, error) {
	id, found := s.NodeNamed(name)
	return id, unknownUnless(found, "node", name)
}

func linkNamed(s *twin.Snapshot, name string) (twin.LinkID, error) {
	id, found := s.LinkNamed(name)
	return id, unknownUnless(found, "link", name)
}

func classNamed(s *twin.Snapshot, name string) (twin.ClassID, error) {
	id := slices.IndexFunc(s.Classes, func(class twin.Class) bool { return class.Name == name })
	return twin.ClassID(id), unknownUnless(id >= 0, "class", name)
}

func unknownUnless(found bool, kind, name string) error {
	if found {
		return nil
	}
	return fmt.Errorf("%s %q is %w", kind, name, ErrUnknown)
}
