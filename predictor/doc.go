// Package predictor forecasts each flow's delay, jitter and loss with a graph
// neural network that passes messages among paths, queues and links. It also
// trains that network and scores it. docs/design/predictor.md gives the idea and its limits.
//
// # Method
//
//  1. A queueing formula goes first. Each queue is a finite G/G/1/K queue, served at its share of the link and held up by
//     its siblings. Slow bursts are averaged over, and loss upstream thins what arrives. With endless buffers this is
//     Pollaczek-Khinchine and Cobham; with exponential packets on a FIFO link, M/M/1/K. It also knows that a deep buffer
//     absorbs short bursts, that traffic which has queued for one link waits little at the next of the same speed, that a
//     full buffer of bytes drops large packets more often, and that a token bucket takes its burst off the wait and has
//     no transmission time. For TCP a fixed point comes first: each connection's rate follows from its loss and its round
//     trip, and each bottleneck loses just enough to hold its arrivals to its capacity.
//  2. Features describe paths, queues, links and hops, and have no unit. A Poisson flow's own rate only weighs its messages,
//     so cutting it in two changes nothing. A bursty flow that is split bursts as one on each link that its paths share.
//     Numbers are z-scored, and two dense layers embed each kind in 32 floats.
//  3. Three rounds of messages follow, with one GRU cell for each kind. At each hop, a path attends to its queue, its link and
//     the links that feed its node. The hops' messages are summed into their queue, weighted by their share of the capacity.
//     Each link then reads its queues in order. The last round stops after the paths.
//  4. Three readouts of three dense layers see each hop, its queue, its link and a pooled state of the whole network. They give
//     factors on the formula's wait, on the fluctuation relative to the hop's delay, and on the odds of a drop. Transmission,
//     propagation and the spread between a flow's paths are added by arithmetic. A fourth readout gives a factor on TCP's
//     throughput, and no link is left carrying more than it can.
//  5. Each queue has an expected error, fitted to the validation samples by quantile regression on its features and its
//     state. A flow's intervals come from those of its queues.
//
// Inference builds no graph, uses all cores, and works out idle links that are alike only once. Training uses Gorgonia for the
// graph, the chain rule and Adam, over a few fused operations. Both run on AVX-512 or AVX2 kernels, or on plain Go, which is
// far slower.
//
// # Training
//
// The cost adds a floor to loss, from 0.002 for a flow of many packets to 0.01. Fine-tuning first fits three figures for the
// whole network, on the flows that hardly queue: a fixed time at the first hop, one at each hop, and the share of transmission
// time that packets are spared. A model that is still far off then starts with MSE, at a higher rate. A run that is resumed
// starts only Adam's running averages afresh.
package predictor
