module app

go 1.27

require example.com/cdk8s-rke2-upgrade/rke2upgrade v0.0.0

replace example.com/cdk8s-rke2-upgrade/rke2upgrade => ./rke2upgrade
