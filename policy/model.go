package policy

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"sync"

	"github.com/twinroute/twinroute/internal/ml/modelfile"
	"github.com/twinroute/twinroute/internal/ml/nn"
	"github.com/twinroute/twinroute/policy/internal/td3"
)

var modelFormat = modelfile.Format{Kind: "policy", Version: 2}

// role is one of a model's actors: a price actor for each objective, in their order, and the queue actor.
type role int

const (
	queueRole = role(Latency) + 1
	roles     = queueRole + 1
)

func (r role) String() string {
	if r == queueRole {
		return "queues"
	}
	return Objective(r).String()
}

var queuesShape = td3.NewShape(queueFeatures)

// Model holds the trained actors. It is immutable, and any number of Planners may share it.
type Model struct {
	header modelHeader
	actors [roles][]float32
}

// modelHeader records the training; fine-tuning adds to the steps.
type modelHeader struct {
	Seed  uint64 `json:"seed"`
	Steps int    `json:"steps"`
}

//go:embed shipped.model
var shippedFile []byte

var shipped = sync.OnceValues(func() (*Model, error) { return decodeModel("the built-in policy", shippedFile) })

// Shipped returns the model that is built into twinroute.
func Shipped() (*Model, error) { return shipped() }

// Load reads a model that Save wrote.
func Load(path string) (*Model, error) {
	data, err := modelfile.Read(path)
	if err != nil {
		return nil, err
	}
	return decodeModel(path, data)
}

func decodeModel(name string, data []byte) (*Model, error) {
	m := new(Model)
	m.actors = [roles][]float32{pricesShape.layout.Zeros(), pricesShape.layout.Zeros(), queuesShape.Zeros()}
	var params [roles][][]float32
	for r := range roles {
		params[r] = m.actors[r : r+1]
	}
	if err := decodeAnyVersion(data, modelFormat, &m.header, params); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return m, nil
}

// Save writes the model, whole or not at all.
func (m *Model) Save(path string) error {
	return modelfile.Write(path, modelFormat, m.header, m.actors[:]...)
}

// untrained returns the actors that the model's training began from.
func (m *Model) untrained() *Model {
	untrained := &Model{header: modelHeader{Seed: m.header.Seed}}
	for r := range queueRole {
		untrained.actors[r] = pricesShape.layout.Random(rand.New(rand.NewPCG(m.header.Seed+uint64(r), 0)))
	}
	untrained.actors[queueRole] = queuesShape.Untrained(m.header.Seed + uint64(queueRole))
	return untrained
}

// prices returns an objective's price actor. Resilient has none of its own.
func (m *Model) prices(o Objective) func(priceState) []float32 {
	if o != Latency {
		o = Balance
	}
	return (&priceActor{params: m.actors[o]}).act
}

func (m *Model) queues() func(nn.Matrix) []float32 {
	return (&td3.Actor{Shape: queuesShape, Params: m.actors[queueRole]}).Act
}
