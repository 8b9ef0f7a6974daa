package twin

import (
	"runtime"
	"sync"
	"weak"
)

// topologies finds a snapshot's topology by content, so it can change the time that something takes and never its result.
var topologies topologyIndex

// topologyIndex keeps no topology alive, except that the latest few last as long as the links that they were made from.
type topologyIndex struct {
	mutex  sync.Mutex
	byHash map[uint64]weak.Pointer[topology]
	last   weak.Pointer[topology]
	holds  [2]runtime.Cleanup
	made   int
}

// ForgetGraphs makes the next Forwarding of every snapshot start from nothing. It is for measuring a cold start.
func ForgetGraphs() {
	topologies.mutex.Lock()
	defer topologies.mutex.Unlock()
	for _, known := range topologies.byHash {
		if t := known.Value(); t != nil {
			t.forgotten.Store(true)
		}
	}
	clear(topologies.byHash)
	topologies.last = weak.Pointer[topology]{}
	for _, hold := range topologies.holds {
		hold.Stop()
	}
	clear(topologies.holds[:])
}

func (x *topologyIndex) of(s *Snapshot) *topology {
	// Trying the last one first saves a pass over the links.
	x.mutex.Lock()
	last := x.last.Value()
	x.mutex.Unlock()
	if last != nil && last.describes(s) {
		return last
	}
	hash := uint64(len(s.Nodes))
	for l := range s.Links {
		link := &s.Links[l]
		hash = mix(hash, uint64(link.From)<<48^uint64(link.To)<<32^uint64(liveMetric(link)))
	}
	x.mutex.Lock()
	x.last = x.byHash[hash]
	known := x.last.Value()
	x.mutex.Unlock()
	if known != nil && known.describes(s) {
		return known
	}
	return x.add(hash, newTopology(s), s)
}

func (x *topologyIndex) add(hash uint64, t *topology, s *Snapshot) *topology {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	if rival := x.byHash[hash].Value(); rival != nil && rival.describes(s) {
		return rival
	}
	if x.byHash == nil {
		x.byHash = make(map[uint64]weak.Pointer[topology])
	}
	x.last = weak.Make(t)
	x.byHash[hash] = x.last
	runtime.AddCleanup(t, x.remove, hash)
	if len(s.Links) > 0 {
		// A cleanup's argument lives until the cleanup has run or is stopped.
		hold := &x.holds[x.made%len(x.holds)]
		hold.Stop()
		*hold = runtime.AddCleanup(&s.Links[0], func(*topology) {}, t)
		x.made++
	}
	return t
}

func (x *topologyIndex) remove(hash uint64) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	if x.byHash[hash].Value() == nil {
		delete(x.byHash, hash)
	}
}
