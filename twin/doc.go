// Package twin holds the words that the rest of twinroute shares: a snapshot
// of a network, the forecast for it and a plan to change it. It derives
// forwarding, loads and paths from a snapshot, checks routes for loops and
// black holes, and reads and writes the network file.
package twin
