// Command timeplan times whole plans for a network file, and prints a line of JSON for each.
// It uses only what the first release's library has too, so that a benchmark can build it against both.
//
// Its arguments are the file, the number of plans, and fields of the planner's options and of every node, as JSON.
// A release passes over those that it lacks. Where links have a timetable, each plan is one interval after the last, and starts from it.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/policy"
	"github.com/twinroute/twinroute/predictor"
	"github.com/twinroute/twinroute/twin"
)

const interval = 15 * time.Second

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	s, plans, options := must(twin.ReadFile(os.Args[1])), must(strconv.Atoi(os.Args[2])), policy.DefaultOptions()
	must(0, json.Unmarshal([]byte(os.Args[3]), &options))
	for i := range s.Nodes {
		must(0, json.Unmarshal([]byte(os.Args[4]), &s.Nodes[i]))
	}
	forecaster := predictor.New(must(predictor.Shipped()))
	planner := policy.NewPlanner(must(policy.Shipped()), forecaster, options)
	ahead := controller.Lookahead{Interval: interval, Guard: 5 * time.Second, Now: func() time.Time { return s.Time }}
	debug.FreeOSMemory()
	for range plans {
		began, changes := time.Now(), 0
		for repaired := true; repaired; {
			var plan *twin.Plan
			if s.HasTimetable() && twin.Repair(s) == nil {
				plan = must(ahead.Plan(context.Background(), planner, forecaster, s, nil))
			} else {
				plan = must(planner.Plan(context.Background(), s))
			}
			s, changes, repaired = plan.Apply(s), changes+plan.Changes(), plan.Repair
		}
		took := time.Since(began)
		peak, _ := s.Loads().Peak(s)
		must(0, json.NewEncoder(os.Stdout).Encode(map[string]any{"Seconds": took.Seconds(), "Peak": peak, "Changes": changes}))
		s = s.At(s.Time.Add(interval))
	}
}
