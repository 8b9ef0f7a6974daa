package daemon

import (
	"errors"
	"os"
	"reflect"
	"testing"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/internal/analysis/whatif"
	"github.com/twinroute/twinroute/policy"
)

func TestTheConfigsDefaultsAreThePolicys(t *testing.T) {
	if got, want := must(policyOptions(config.Default().Policy)), policy.DefaultOptions(); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestEveryOptionOfThePolicyHasAKey(t *testing.T) {
	path := t.TempDir() + "/c.yaml"
	if err := os.WriteFile(path, []byte(`{version: 1, network: n.yaml, devices: [{node: A, address: "127.0.0.1:1"}], policy: {
  objective: latency, steer: first-hop, target_utilization: 0.6, max_changes: 3, min_gain: 0.2, max_delay_growth: 0.3, max_delay_spread: 4ms, drain: [A-B, B-A], leave_alone: [C],
  headroom: 2, hash_error: 0.05, survive_failures: true, check_failures: true, keep_queues: true}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	got, want := must(policyOptions(must(config.Load(path, nil)).Policy)), policy.Options{
		Objective: policy.Latency, Steer: policy.SteerFirstHop, TargetUtilization: 0.6,
		MaxChanges: 3, MinGain: 0.2, MaxDelayGrowth: 0.3, MaxDelaySpread: 0.004,
		Drain: []string{"A-B", "B-A"}, LeaveAlone: []string{"C"}, Headroom: 2, HashError: 0.05,
		SurviveFailures: true, KeepQueues: true,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	for field, value := range reflect.ValueOf(got).Fields() {
		if field.IsExported() && value.IsZero() {
			t.Errorf("no key sets %s", field.Name)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAStudyOfCapacityKeepsOnlyTheBoundsThatLast(t *testing.T) {
	c := config.Default()
	c.Policy.Drain, c.Policy.MaxChanges, c.Policy.Objective, c.Policy.MaxDelayGrowth = []string{"A-B"}, 3, "latency", 0.2
	study, err := studyConfig(*c, 0.8, true)
	if err != nil {
		t.Fatal(err)
	}
	if p := study.Policy; p.Drain != nil || p.MaxChanges != 0 || p.Objective != "resilient" || p.MaxDelayGrowth != 0.2 {
		t.Errorf("%+v", p)
	}
	c.Policy.Steer = "routes"
	if _, err := studyConfig(*c, 0.8, true); !errors.Is(err, whatif.ErrScenario) {
		t.Errorf("one plan for all failures, by routes: %v", err)
	}
	if study, err := studyConfig(*c, 0.8, false); err != nil || study.Policy.Objective != "balance" || study.Policy.TargetUtilization != 0.8 {
		t.Errorf("a plan after a failure, by routes: %+v, %v", study, err)
	}
}
