package policy

import (
	"github.com/twinroute/twinroute/internal/ml/modelfile"
	"github.com/twinroute/twinroute/policy/internal/td3"
)

// In version 1 of a model or a checkpoint, a price actor had fewer features and no messages, and was trained with TD3.
var firstPricesShape = newPriceShape(firstPriceFeatures, 0)

// decodeAnyVersion is modelfile.Decode for some lists of parameters by role. A price actor of version 1 gives no weight
// to what it did not know, so it acts as it did. Its critics are of no more use.
func decodeAnyVersion[Header any](data []byte, format modelfile.Format, header *Header, params [roles][][]float32) error {
	stored := params
	isFirst := modelfile.VersionOf(data) == 1
	for r := role(0); isFirst && r < queueRole; r++ {
		stored[r] = [][]float32{firstPricesShape.layout.Zeros()}
		if format == checkpointFormat {
			stored[r] = append(stored[r], td3.NewAgent(td3.NewShape(firstPriceFeatures), stored[r][0], td3.Settings{}, 0).Params()...)
		}
	}
	if err := modelfile.Decode(data, format, header, flattened(stored)...); err != nil {
		return err
	}
	for r := role(0); isFirst && r < queueRole; r++ {
		for i, list := range params[r] {
			pricesShape.layout.Widen(list, &firstPricesShape.layout, stored[r][i])
		}
	}
	return nil
}

func flattened(params [roles][][]float32) (lists [][]float32) {
	for _, ofRole := range params {
		lists = append(lists, ofRole...)
	}
	return lists
}
