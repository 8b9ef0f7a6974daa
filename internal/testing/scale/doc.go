// Package scale measures what a plan pays for, apart from its search, on networks of three sizes.
package scale
