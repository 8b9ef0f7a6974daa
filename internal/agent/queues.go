package agent

import (
	"fmt"
	"sync"

	"github.com/twinroute/twinroute/internal/agent/shaper"
)

// lastingQueues are a port's queues, which outlive its interface: a modem or a
// tunnel that reconnects comes back as a new one of the same name.
type lastingQueues struct {
	shape shaper.Port

	mu       sync.Mutex
	services []shaper.Service
	// installed is nil, and link 0, while there is no such interface.
	installed *shaper.Shaper
	link      int
}

// installQueues fails if there is no such interface, which at the start is likely a mistake.
func installQueues(shape shaper.Port, now snapshot) (*lastingQueues, error) {
	installed, err := shaper.Install(shape)
	if err != nil {
		return nil, err
	}
	return &lastingQueues{shape: shape, services: shape.Services(), installed: installed, link: now.indexOf(shape.Interface)}, nil
}

// follow moves the queues to the interface that now has the port's name.
func (q *lastingQueues) follow(now snapshot) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	link := now.indexOf(q.shape.Interface)
	if link == q.link {
		return nil
	}
	if err := q.remove(); err != nil || link == 0 {
		return err
	}
	installed, err := shaper.Install(q.shape)
	if err != nil {
		return err
	}
	if err := installed.Schedule(q.services); err != nil {
		_ = installed.Close()
		return err
	}
	q.installed, q.link = installed, link
	return nil
}

// Schedule keeps the services for later if the interface is away.
func (q *lastingQueues) Schedule(services []shaper.Service) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.installed != nil {
		if err := q.installed.Schedule(services); err != nil {
			return err
		}
	}
	q.services = services
	return nil
}

func (q *lastingQueues) Stats() (shaper.Stats, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.installed == nil {
		return shaper.Stats{}, fmt.Errorf("%s is gone, or cannot be shaped", q.shape.Interface)
	}
	return q.installed.Stats()
}

func (q *lastingQueues) Close() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.remove()
}

func (q *lastingQueues) remove() error {
	installed := q.installed
	if q.installed, q.link = nil, 0; installed == nil {
		return nil
	}
	return installed.Close()
}
