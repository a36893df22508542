# A Muster controller with a pool of agents in the same cluster. See docs/administration/operating.md.

variable "image" {
  description = "Built from deploy/Dockerfile"
  type        = string
}

variable "address" {
  description = "The name by which agents and users reach the node that has the volume"
  type        = string
}

variable "nomad_url" {
  description = "Nomad's API, as the controller's container reaches it"
  type        = string
}

job "muster" {
  type = "service"

  group "controller" {
    network {
      port "muster" {
        static = 6901
      }
    }

    # A host volume that user 10001 owns.
    volume "data" {
      type   = "host"
      source = "muster"
    }

    service {
      name     = "muster"
      port     = "muster"
      provider = "nomad"

      check {
        type     = "tcp"
        interval = "10s"
        timeout  = "2s"
      }
    }

    task "controller" {
      driver = "docker"

      config {
        image   = var.image
        command = "muster"
        args    = ["controller", "--data", "/data", "--advertise", "${var.address}:6901"]
        ports   = ["muster"]
        volumes = ["local/controller.toml:/data/controller.toml:ro"]
      }

      volume_mount {
        volume      = "data"
        destination = "/data"
      }

      # The task's own identity is its token for Nomad, with the rights of pools-policy.hcl.
      identity {
        file = true
      }

      template {
        destination = "local/controller.toml"
        data        = <<-EOT
          [[pool]]
          name = "nomad"
          engine = "nomad"
          url = "${var.nomad_url}"
          token_file = "/secrets/nomad_token"
          namespace = "muster-agents"
          image = "${var.image}"
          attributes = ["os=linux"]
          slots = 4
          max = 10
        EOT
      }

      resources {
        cpu    = 1000
        memory = 2048
      }
    }
  }
}
