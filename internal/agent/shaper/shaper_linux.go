package shaper

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// A Shaper owns the queues of one port. It is safe for concurrent use.
type Shaper struct {
	port Port
	stop chan struct{}
	done sync.WaitGroup

	mu       sync.Mutex
	tree     *tree // nil once closed
	services []Service
	meter    meter
}

// Install shapes the port and samples its backlog until Close. It replaces a
// tree left by an earlier run, and refuses an interface whose queueing someone
// else has configured. If it fails, it leaves no tree behind.
func Install(port Port) (*Shaper, error) {
	s, err := install(port)
	if err != nil {
		return nil, fmt.Errorf("shaping %s: %w", port.Interface, err)
	}
	s.done.Go(s.sampleUntilClosed)
	return s, nil
}

func install(port Port) (*Shaper, error) {
	if err := port.Validate(); err != nil {
		return nil, err
	}
	port.Queues = slices.Clone(port.Queues)
	kernel, err := netlink.NewHandle(unix.NETLINK_ROUTE)
	if err != nil {
		return nil, err
	}
	t, err := plant(kernel, port)
	if err != nil {
		kernel.Close()
		if errors.Is(err, unix.EPERM) {
			err = fmt.Errorf("%w (this needs CAP_NET_ADMIN)", err)
		}
		return nil, err
	}
	return &Shaper{port: port, tree: t, services: port.Services(), meter: newMeter(port), stop: make(chan struct{})}, nil
}

// Schedule gives each queue, in the order of Port.Queues, a new service. No
// packet is dropped and no counter reset. If it fails, the old services hold.
// Packets already waiting when their queue's priority changes leave at the old
// priority, so later ones may overtake them.
func (s *Shaper) Schedule(services []Service) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tree == nil {
		return errClosed
	}
	if len(services) != len(s.port.Queues) {
		return fmt.Errorf("scheduling %s: %d services for %d queues", s.port.Interface, len(services), len(s.port.Queues))
	}
	if err := s.tree.serve(services); err != nil {
		if undo := s.tree.serve(s.services); undo != nil {
			err = fmt.Errorf("%w; restoring the old schedule failed too: %w", err, undo)
		}
		return fmt.Errorf("scheduling %s: %w", s.port.Interface, err)
	}
	s.services = slices.Clone(services)
	return nil
}

// Stats reads the counters. It fails if the interface or our tree has gone.
func (s *Shaper) Stats() (Stats, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.sample(); err != nil {
		return Stats{}, fmt.Errorf("reading the queues of %s: %w", s.port.Interface, err)
	}
	return s.meter.report(), nil
}

// Close removes the tree, if it is still there, so that the interface has the
// kernel's default queueing again. It may be called twice.
func (s *Shaper) Close() error {
	s.mu.Lock()
	t := s.tree
	s.tree = nil
	s.mu.Unlock()
	if t == nil {
		return nil
	}
	close(s.stop)
	s.done.Wait()
	defer t.kernel.Close()
	if err := t.remove(); err != nil {
		return fmt.Errorf("removing the queues of %s: %w", s.port.Interface, err)
	}
	return nil
}

var errClosed = errors.New("the shaper is closed")
