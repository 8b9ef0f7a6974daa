// Package predictor forecasts each flow's delay, jitter and loss with a graph
// neural network that passes messages among paths, queues and links. It also
// trains that network and scores it. docs/design/predictor.md gives the method.
package predictor
