web:
  port: 8080
  backends:
    - db1
