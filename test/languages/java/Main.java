import cdk8s.rke2upgrade.*;
import java.util.List;
import java.util.Map;
import org.cdk8s.App;
import org.cdk8s.Chart;
import org.cdk8s.Duration;

public class Main {
  public static void main(String[] args) {
    var app = new App();
    var drain = DrainOptions.builder().timeout(Duration.minutes(10)).build();
    var canaries = PoolNodeLabel.builder().key("tier").values(List.of("canary")).build();
    var pool = Pool.builder().name("canary").nodeLabel(canaries).soak("1h").concurrency(2).build();
    var window = MaintenanceWindow.builder().days(List.of("saturday")).start("22:00").end("04:00");
    RollingRke2Upgrade.Builder.create(new Chart(app, "app"), "upgrade")
        .version("v1.34.10+rke2r1")
        .agents(AgentOptions.builder().concurrency("25%").drain(drain).build())
        .pools(List.of(pool))
        .window(window.build())
        .gate(GateOptions.builder().waitFor(List.of("longhorn")).build())
        .podLabels(Map.of("team", "platform"))
        .windowsNodes(true)
        .build();
    app.synth();
    System.out.println(PlanHealth.FLUX.get("current"));
  }
}
