// Package policy plans routes and queue weights. Actors trained with TD3 set a
// price on each link and a weight on each queue, with the predictor's forecast
// as their state and their reward; the routing that results is rounded to what
// the devices can hold, and trimmed to the changes that earn their place.
// docs/policy.md gives the method.
package policy
