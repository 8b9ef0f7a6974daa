package controller

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Store keeps the journal. Keys are short ASCII paths.
type Store interface {
	// Get returns nil for a key that is absent.
	Get(ctx context.Context, key string) ([]byte, error)
	// Write is atomic and durable.
	Write(ctx context.Context, entries ...Entry) error
	// Keys are sorted.
	Keys(ctx context.Context, prefix string) ([]string, error)
}

// Entry is a key and its new value. A nil value deletes it.
type Entry struct {
	Key   string
	Value []byte
}

// memoryStore serves a controller that is given no store.
type memoryStore struct {
	mu     sync.Mutex
	values map[string][]byte
}

func (m *memoryStore) Get(_ context.Context, key string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.values[key], nil
}

func (m *memoryStore) Write(_ context.Context, entries ...Entry) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil {
		m.values = make(map[string][]byte)
	}
	for _, e := range entries {
		if m.values[e.Key] = e.Value; e.Value == nil {
			delete(m.values, e.Key)
		}
	}
	return nil
}

func (m *memoryStore) Keys(_ context.Context, prefix string) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.values)), func(key string) bool { return !strings.HasPrefix(key, prefix) }), nil
}
