from cdk8s import App, Chart, Duration
from cdk8s_rke2_upgrade import (
    AgentOptions,
    DrainOptions,
    GateOptions,
    MaintenanceWindow,
    PlanHealth,
    Pool,
    PoolNodeLabel,
    RollingRke2Upgrade,
)

app = App()
canaries = PoolNodeLabel(key="tier", values=["canary"])
RollingRke2Upgrade(
    Chart(app, "app"),
    "upgrade",
    version="v1.34.10+rke2r1",
    agents=AgentOptions(concurrency="25%", drain=DrainOptions(timeout=Duration.minutes(10))),
    pools=[Pool(name="canary", node_label=canaries, soak="1h", concurrency=2)],
    window=MaintenanceWindow(days=["saturday"], start="22:00", end="04:00"),
    gate=GateOptions(wait_for=["longhorn"]),
    pod_labels={"team": "platform"},
    windows_nodes=True,
)
app.synth()
print(PlanHealth.FLUX["current"])
