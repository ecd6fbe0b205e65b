package main

import (
	"fmt"

	upgrade "example.com/cdk8s-rke2-upgrade/rke2upgrade"
	"github.com/aws/jsii-runtime-go"
	"github.com/cdk8s-team/cdk8s-core-go/cdk8s/v2"
)

func main() {
	defer jsii.Close()
	text := jsii.String
	app := cdk8s.NewApp(nil)
	drain := &upgrade.DrainOptions{Timeout: cdk8s.Duration_Minutes(jsii.Number(10))}
	canaries := &upgrade.PoolNodeLabel{Key: text("tier"), Values: jsii.Strings("canary")}
	upgrade.NewRollingRke2Upgrade(cdk8s.NewChart(app, text("app"), nil), text("upgrade"), &upgrade.RollingRke2UpgradeProps{
		Version:      text("v1.34.10+rke2r1"),
		Agents:       &upgrade.AgentOptions{Concurrency: "25%", Drain: drain},
		Pools:        &[]*upgrade.Pool{{Name: text("canary"), NodeLabel: canaries, Soak: "1h", Concurrency: 2}},
		Window:       &upgrade.MaintenanceWindow{Days: jsii.Strings("saturday"), Start: text("22:00"), End: text("04:00")},
		Gate:         &upgrade.GateOptions{WaitFor: &[]interface{}{"longhorn"}},
		PodLabels:    &map[string]*string{"team": text("platform")},
		WindowsNodes: true,
	})
	app.Synth()
	fmt.Println(*(*upgrade.PlanHealth_FLUX())["current"])
}
