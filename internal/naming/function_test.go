package naming

import (
	"fmt"
	"testing"
)

func TestALabelHasOnlyWhatAllInstancesHave(t *testing.T) {
	const reduce = "_ZN3cub17CUB_200802_SM_8006detail6reduce18DeviceReduceKernelINS2_10policy_hubIdjN6thrust" +
		"4plusIdEEE10Policy1000ENS5_18transform_iteratorIN3fit%sEPdEEjEEvT0_"
	const region = "__omp_offloading_fe00_51a90b__Z5scaleIfEvPT__l12"
	metric, weight := fmt.Sprintf(reduce, "6Metric"), fmt.Sprintf(reduce, "6Weight")
	for want, symbols := range map[string][]string{
		"solve":        {"_Z5solvePf"},
		"plain_c":      {"plain_c"},
		"loc":          {"__nv_static_23__35063d4f_4_a_cu__Z2gov__Z3locPf"},
		"scale<float>": {"_Z5scaleIfEvPT_"},
		"scale<…>":     {"_Z5scaleIfEvPT_", "_Z5scaleIdEvPT_"},
		"cub::reduce::DeviceReduceKernel<…, Metric, …>": {metric},
		"cub::reduce::DeviceReduceKernel<…>":            {metric, weight},
		"target region at line 12 of scale<float>":      {region, region + "_omp_outlined"},
		"__nv_static_99_cut":                            {"__nv_static_99_cut"},
	} {
		var instances []Function
		for _, symbol := range symbols {
			instances = append(instances, ReadFunction(symbol))
		}
		if got := Label(instances); got != want {
			t.Errorf("the label of %+v is %q, want %q", instances, got, want)
		}
	}
}

func TestALabelSpeaksForNearlyAllOfTheTime(t *testing.T) {
	symbols := []string{"a", "b", "c", "d"}
	for want, seconds := range map[string]map[string]float64{
		"[a b c d]": nil,
		"[b c a d]": {"a": 1, "b": 1.2, "c": 1.1, "d": 0.9},
		"[d c b]":   {"a": 0.1, "b": 8, "c": 9, "d": 10},
		"[c a]":     {"a": 0.1, "c": 9},
	} {
		if got := fmt.Sprint(Costliest(symbols, seconds)); got != want {
			t.Errorf("of %v, the costliest are %s", seconds, got)
		}
	}
}
