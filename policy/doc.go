// Package policy plans detours, routes and queue weights. Actors trained by reinforcement learning
// set a price on each link and a weight on each queue, with the predictor's
// forecast as their state and their reward. The paths that those prices lead to
// are cut down to the few changes that earn their place, and to what the devices
// can hold. docs/design/policy.md gives the method.
package policy
