package twin

import "time"

// Orbit holds a satellite's mean elements as SGP4 defines them, which is what a TLE or an OMM gives.
// It is for showing where the satellite is: when its links exist is up to their windows.
type Orbit struct {
	Epoch              time.Time
	InclinationDegrees float64
	// AscendingNodeDegrees is the node's right ascension, and PerigeeDegrees the argument of perigee.
	AscendingNodeDegrees, PerigeeDegrees float64
	MeanAnomalyDegrees                   float64
	Eccentricity                         float64
	// RevolutionsPerDay is the mean motion.
	RevolutionsPerDay float64
	// DragPerEarthRadius is B*.
	DragPerEarthRadius float64
}
