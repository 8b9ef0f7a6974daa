package lab

import (
	"fmt"
	"math"
	"reflect"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/twinroute/twinroute/internal/oc"
	"github.com/twinroute/twinroute/twin"
)

// roundRobinSequence puts a port's weighted scheduler after all its strict ones.
const roundRobinSequence = 1000

// configureQueues has ports that are alike share one scheduler policy, as real devices do.
func configureQueues(qos *oc.Qos, p *port, link *twin.Link) {
	port := qos.GetOrCreateInterface(p.name)
	port.GetOrCreateInterfaceRef().Interface = new(p.name)
	for _, name := range p.queues {
		qos.GetOrCreateQueue(name)
		port.GetOrCreateOutput().GetOrCreateQueue(name)
	}
	schedulers := schedulersOf(p, link.StrictQueues(), wholeWeights(link))
	for n := 1; ; n++ {
		policy := qos.GetOrCreateSchedulerPolicy(fmt.Sprint("egress-", n))
		if policy.Scheduler == nil || reflect.DeepEqual(policy.Scheduler, schedulers) {
			policy.Scheduler, port.Output.GetOrCreateSchedulerPolicy().Name = schedulers, new(*policy.Name)
			return
		}
	}
}

func schedulersOf(p *port, strict int, weights []uint64) map[uint32]*oc.Qos_SchedulerPolicy_Scheduler {
	var policy oc.Qos_SchedulerPolicy
	for i, name := range p.queues {
		var input *oc.Qos_SchedulerPolicy_Scheduler_Input
		if i < strict {
			scheduler := policy.GetOrCreateScheduler(uint32(i))
			scheduler.Priority = oc.Scheduler_Priority_STRICT
			input = scheduler.GetOrCreateInput(name)
		} else {
			input = policy.GetOrCreateScheduler(roundRobinSequence).GetOrCreateInput(name)
			input.Weight = new(weights[i])
		}
		input.InputType, input.Queue = oc.Input_InputType_QUEUE, new(name)
	}
	return policy.Scheduler
}

// wholeWeights scales weights by a power of ten that makes them whole, as OpenConfig wants them, or nearly so.
func wholeWeights(link *twin.Link) []uint64 {
	scale := 1.0
	fractional := func(q twin.Queue) bool {
		return math.Abs(q.Weight*scale-math.Round(q.Weight*scale)) > 1e-4*q.Weight*scale
	}
	for scale < 1e12 && slices.ContainsFunc(link.Queues[link.StrictQueues():], fractional) {
		scale *= 10
	}
	weights := make([]uint64, len(link.Queues))
	for i, queue := range link.Queues {
		weights[i] = uint64(max(1, math.Round(queue.Weight*scale)))
	}
	return weights
}

// policy returns the scheduler policy that a configuration binds the port to, or nil.
func (p *port) policy(config *oc.Device) *oc.Qos_SchedulerPolicy {
	binding := config.GetQos().GetInterface(p.name).GetOutput().GetSchedulerPolicy()
	if binding == nil || binding.Name == nil {
		return nil
	}
	return config.Qos.GetSchedulerPolicy(*binding.Name)
}

// weights has 0 for a queue to which a configuration gives none.
func (p *port) weights(config *oc.Device) []uint64 {
	roundRobin := p.policy(config).GetScheduler(roundRobinSequence)
	weights := make([]uint64, len(p.queues))
	for i, name := range p.queues {
		if input := roundRobin.GetInput(name); input != nil && input.Weight != nil {
			weights[i] = *input.Weight
		}
	}
	return weights
}

// weighted returns a link's queues with the weights that are configured.
func (d *device) weighted(p *port, queues []twin.Queue) []twin.Queue {
	queues = slices.Clone(queues)
	for i, weight := range p.weights(d.config) {
		if weight > 0 {
			queues[i].Weight = float64(weight)
		}
	}
	return queues
}

// checkSchedulers lets a port's policy differ from its first one only in name and weights.
func (d *device) checkSchedulers(config *oc.Device, links []twin.Link) error {
	for _, p := range d.outgoing() {
		policy, weights, strict := p.policy(config), p.weights(config), links[p.out].StrictQueues()
		if policy == nil {
			return status.Errorf(codes.InvalidArgument, "interface %s must be bound to a scheduler policy that exists", p.name)
		}
		if slices.Contains(weights[strict:], 0) || !reflect.DeepEqual(policy.Scheduler, schedulersOf(p, strict, weights)) {
			return status.Errorf(codes.Unimplemented, "interface %s: the lab simulates changes to a scheduler only in its weights, which must be above 0", p.name)
		}
	}
	return nil
}
