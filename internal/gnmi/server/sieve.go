package server

import (
	"hash/maphash"

	"github.com/twinroute/twinroute/internal/gnmi/datatree"
)

// sieve rules out most of the containers that a pattern's keys do not select, without following their paths.
// A Get may name hundreds of entries of one forwarding table. The nil sieve passes everything.
type sieve []mark

// mark has a path's length, and Bloom filters of its keys' values and of its names in their places.
type mark struct {
	values, names uint64
	length        int32
	wild          bool
}

var sieveSeed = maphash.MakeSeed()

func newSieve(data []Container) sieve {
	const worthSieving = 128
	if len(data) < worthSieving {
		return nil
	}
	s := make(sieve, len(data))
	for i, c := range data {
		s[i] = s.markOf(c.Path)
	}
	return s
}

func (s sieve) markOf(path datatree.Path) mark {
	m := mark{length: int32(len(path))}
	for i := 0; s != nil && i < len(path); i++ {
		if name := path[i].GetName(); name == "*" {
			m.wild = true
		} else if name != "" {
			m.names |= 1 << ((7*i + 3*len(name) + int(name[0]) + 5*int(name[len(name)-1])) % 64)
		}
		for _, value := range path[i].GetKey() {
			// In a pattern, these two also select an entry that lacks the key.
			if value != "*" && value != "" {
				hash := maphash.String(sieveSeed, value)
				m.values |= 1<<(hash%64) | 1<<(hash>>6%64) | 1<<(hash>>12%64)
			}
		}
	}
	return m
}

// passes is false only if the pattern selects nothing of a container. One that goes on to a leaf may have keys there, which count for nothing.
func (s sieve) passes(container int, pattern mark) bool {
	if s == nil {
		return true
	}
	m := &s[container]
	return m.values&pattern.values == pattern.values && (m.wild || m.names&pattern.names == pattern.names) || pattern.length == m.length+1
}
