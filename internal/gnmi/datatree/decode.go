package datatree

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
)

// change is the work of one notification. Its buffers are used again by the next, of any tree.
type change struct {
	*tree
	route route
	value value
	// stamp is the device's timestamp.
	stamp int64
	// measuring makes a walk change nothing, and add up in needed what it would have added.
	measuring bool
	needed    int
	scratch   []byte
	packer    packer
	skipped   *SkippedError
}

var changes = sync.Pool{New: func() any { return new(change) }}

// Apply takes in a notification. Updates merge into the tree, and of two for one leaf the last
// wins. Whatever lies under a deleted path, or under an atomic notification's prefix, goes unless
// the same notification sends it again. An error is always a *SkippedError, and is not fatal.
func (n *Node) Apply(notification *gnmi.Notification) error {
	if notification == nil {
		return nil
	}
	c := begin(n.root())
	defer c.end()
	now := time.Now()
	c.received = max(c.received+1, now.Sub(c.started))
	c.stamp = c.clock.inNanoseconds(notification.GetTimestamp(), now)

	if err := c.route.extend(notification.GetPrefix()); err != nil {
		return &SkippedError{Count: max(1, len(notification.GetUpdate())+len(notification.GetDelete())), Path: c.route.String(), Cause: err}
	}
	steps, ids := len(c.route.steps), len(c.route.ids)
	follow := func(path *gnmi.Path) error {
		c.route.steps, c.route.ids = c.route.steps[:steps], c.route.ids[:ids]
		return c.route.extend(path)
	}

	// Going backwards, a value that a later one overrides is never seen, so it cannot pass for a counter's fall.
	update := func() {
		for _, update := range slices.Backward(notification.GetUpdate()) {
			err := follow(update.GetPath())
			if err == nil {
				err = c.update(n, update)
			}
			c.skip(err)
		}
	}
	// Deleting last lets a leaf that is replaced keep its history.
	remove := func() {
		if notification.GetAtomic() && follow(nil) == nil {
			c.skip(c.remove(n, c.received))
		}
		for _, path := range notification.GetDelete() {
			err := follow(path)
			if err == nil {
				err = c.remove(n, c.received)
			}
			c.skip(err)
		}
	}
	update()
	size := c.size
	if remove(); c.size < size && c.skipped != nil && errors.Is(c.skipped, ErrFull) {
		// What did not fit may now. All is done again, so that the last update still wins.
		c.skipped, c.received = nil, c.received+1
		update()
		remove()
	}
	if c.skipped != nil {
		return c.skipped
	}
	return nil
}

func begin(t *tree) *change {
	c := changes.Get().(*change)
	c.tree, c.route.steps, c.route.ids = t, c.route.steps[:0], c.route.ids[:0]
	return c
}

func (c *change) end() {
	c.packTouched()
	// Buffers that one huge message has grown are not worth keeping.
	const worthKeeping = 1 << 20
	if cap(c.value.chars)+cap(c.value.items)+cap(c.route.ids)+c.value.input.Cap() < worthKeeping {
		c.tree, c.skipped = nil, nil
		changes.Put(c)
	}
}

func (c *change) skip(cause error) {
	if err := c.skipped; cause != nil {
		if err == nil {
			err = new(SkippedError)
		}
		if err.Count == 0 || errors.Is(cause, ErrFull) && !errors.Is(err.Cause, ErrFull) {
			err.Path, err.Cause = c.route.String(), cause
		}
		err.Count++
		c.skipped = err
	}
}

// update makes one update whole, or not at all.
func (c *change) update(root *Node, update *gnmi.Update) error {
	steps := c.route.steps
	if err := c.value.read(update, maxDepth-len(steps)); err != nil {
		return err
	}
	if shape := c.value.items[whole].shape; len(steps) == 0 && shape != object {
		if shape == scalar || c.value.items[whole].last != 0 {
			return errNoPath
		}
		return nil
	}
	// Only near the limit is it worth finding out exactly what the update adds.
	generous := 8*(len(steps)+len(c.value.items)) + (len(c.route.ids)+len(c.value.chars))/8
	if c.size+generous > c.rules.MaxNodes {
		c.measuring, c.needed = true, 0
		c.descend(root, nil, steps)
		if c.measuring = false; c.size+c.needed > c.rules.MaxNodes {
			return ErrFull
		}
	}
	c.descend(root, nil, steps)
	return nil
}
