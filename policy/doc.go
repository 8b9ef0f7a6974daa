// Package policy plans detours, routes and queue weights. Actors trained by reinforcement learning
// set a price on each link and a weight on each queue, with the predictor's
// forecast as their state and their reward. The paths that those prices lead to
// are cut down to the few changes that earn their place, and to what the devices
// can hold. docs/design/policy.md says what a plan is for, and cost.go has the cost that it lowers.
//
// # Method
//
//  1. An episode starts from what is installed. In each of 24 steps the price actor gives every link a price,
//     exp(4a)/capacity. Each pair of nodes takes the cheapest path that its detour can name, and a share of
//     1.2/(step + 4) of its traffic moves there. One table serves all pairs: the price of the baseline between any two nodes.
//     The actor sees a link's load, its forecast, its spread over the scenarios, and a message from the links that meet it.
//  2. Forecasts are made on a sample of some thousands of hops, with the exact loads. Between them, each link's figures
//     follow the queueing formula, scaled to pass through the forecast. MaxDelaySpread goes by those curves. Where there
//     are WFQ or DRR ports, a forecast comes every few steps, and the queue actor changes their weights before each.
//  3. Each pair remembers up to ten of the paths that the prices led to. A greedy search adds the detours over those paths
//     that gain most, for one class or for all, with weights in 64ths or even, until the target is met.
//  4. Steps 1 to 3 run up to three times, the later ones with smaller steps and sharper prices. If links are still over
//     the target, the second episode shows the actor all of them as about equally full.
//  5. Pruning undoes the changes that earn least, and lets the others make up for them. In a short plan it also tries one
//     change in the place of two. The queue actor then takes five more steps, and each port keeps its best weights.
//  6. A full forecast judges the result, and twin.Check passes it again.
//
// With scenarios, the cost is the mean of each one's peak and excess. The scenarios in which a link is fullest share its
// price, so a large flow that bursts finds the paths that its own bursts leave free. After step 3, gradient descent moves
// the weights of all the detours together. Scenarios stand for the default Headroom, so only the rest is added to them.
//
// For Latency, a network of under 1,000 flows is searched from three starts. The best is then reviewed: up to 400 small
// edits are each tried with a full forecast, and judged by each flow's own delay, loss, targets and TCP throughput.
// In the search, a TCP flow is taken to send a quarter more than it gets.
//
// For Resilient, a link's price is shared among the failures under which it is fullest, and a path costs the sum of its
// prices under those failures. The greedy search keeps every link's exact load under every failure. It adds to the cost
// 1 for the worst failure's peak above the target and 0.02 for that being above it at all, and for each link's own worst
// case 0.1 and 0.005 likewise. Above about 100 nodes it minds only the worst failures, and adds others as they become the
// worst; the result is still checked against all. The predictor judges the result with nothing failed.
//
// Routes are planned after detours, and their episodes have 96 steps. Safe routes come from the same greedy search, over any
// next hop that passes the check, and the actor only shows how low the peak might go. Without SurviveFailures the episode
// routes hop by hop, and its best routing is rounded and then trimmed.
//
// # Large networks
//
// A network of more than 40,000 pairs of a destination and a link is planned in bulk:
//
//   - There is one episode of 16 steps, or of 5 small ones where the last plan is installed. The longer its paths are,
//     the more the actor's prices are sharpened.
//   - Each round makes every change that gains more than a price, which falls from round to round. Pruning is one pass.
//   - Past 5,000 pairs, those that add least to the busy links stay on the baseline. Past 400 nodes, the waypoints are about
//     500 of them, evenly drawn, and a new path has at most two.
//
// # Training
//
// The price actors have two layers of 32, with messages between them, and learn by evolution strategies. Each step plays one
// episode twice, with the parameters nudged both ways, and the reward is the fall in cost over the whole episode. TD3 rewards
// one step at a time, and the price actor that it trained did no better than a hand-set rule. Most episodes plan detours, and
// a few route hop by hop.
//
// The queue actor learns by TD3, since each of its steps needs a forecast. A reward depends far more on the state than on
// the action, so the twin takes each step twice, with opposite noise, and the critics mostly fit the difference. In
// fine-tuning the critics are new, so the actor waits for 2,000 updates and then learns at 15% of the rate.
package policy
