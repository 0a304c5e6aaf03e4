# Add to .gitlab-ci.yml, with ci.sh beside contract.yaml, and create a pipeline schedule.
# Set GITLAB_TOKEN as a masked variable: a token with the scope api that may push to faircmp-state.
nightly:
  image: python:3.12-slim
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  resource_group: faircmp-nightly
  variables:
    GIT_STRATEGY: clone
    GITLAB_URL: $CI_SERVER_URL
  cache:
    key: faircmp
    paths: [.faircmp-cache]
    when: always
  before_script:
    - apt-get update
    - apt-get install --yes git fonts-dejavu-core libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0
    - pip install --requirement requirements.txt
    # The job's own token cannot push. Git reads ours from the environment, so no file holds it.
    - git remote set-url origin "$CI_PROJECT_URL.git"
    - git config credential.helper '!f() { echo username=oauth2; echo "password=$GITLAB_TOKEN"; }; f'
  script:
    # Status 4 fails the pipeline, which is how GitLab tells the schedule's owner.
    - ./ci.sh --attach "gitlab:$CI_PROJECT_PATH#7"
