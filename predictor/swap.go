package predictor

import "github.com/twinroute/twinroute/internal/ml/modelfile"

// NewOnOneCore is New for work in the background, where there is no hurry: its PredictInto is as exact as Predict.
func NewOnOneCore(model *Model) *Predictor {
	p := New(model)
	p.inference.cores = 1
	p.thorough = true
	return p
}

// Model returns the model that the predictor runs, or nil for a baseline.
func (p *Predictor) Model() *Model { return p.model }

// Use has the predictor run another model, for all who share it.
func (p *Predictor) Use(model *Model) {
	p.model = model
	p.encoder.formula.Plain = !model.header.Refined
}

// Encode returns what Save writes.
func (m *Model) Encode() ([]byte, error) { return modelfile.Encode(modelFormat, m.header, m.params) }

// Decode reads what Encode returned. Its errors start with the name.
func Decode(name string, data []byte) (*Model, error) { return decodeModel(name, data) }
